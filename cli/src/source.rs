//! An input named on the command line: a file, standard input or a URL.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use maycrawl::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Stdin,
    File(PathBuf),
    Url(String),
}

impl From<OsString> for Source {
    fn from(argument: OsString) -> Self {
        let has_scheme = |text: &str| {
            text.split_once("://").is_some_and(|(scheme, _)| {
                scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())
            })
        };
        match argument.to_str() {
            Some("-") => Self::Stdin,
            Some(text) if has_scheme(text) => Self::Url(text.to_owned()),
            _ => Self::File(argument.into()),
        }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&match self {
            Self::Stdin => "standard input".into(),
            Self::File(path) => maycrawl::printable(path.as_os_str().as_encoded_bytes()),
            Self::Url(url) => maycrawl::printable(url.as_bytes()),
        })
    }
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| {
        let text = path.to_string_lossy();
        let is_site = maycrawl_lists::with_scheme(text.as_bytes()).len() > text.len();
        let remedy = match error.kind() {
            io::ErrorKind::NotFound if is_site => {
                format!("check the path, or write https://{text} to fetch it")
            }
            io::ErrorKind::NotFound => "check the path".to_owned(),
            _ => "check its permissions".to_owned(),
        };
        anyhow::anyhow!("cannot read {text}: {error}; {remedy}")
    })
}

pub fn ensure_stdin_used_once<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Result<()> {
    if sources.into_iter().filter(|&source| *source == Source::Stdin).count() > 1 {
        bail!("standard input can be read only once; pass `-` for at most one input");
    }
    Ok(())
}

impl Source {
    /// Opens a file or standard input.
    pub fn open_local(&self) -> Result<Box<dyn io::Read + Send>> {
        Ok(match self {
            Self::Stdin => Box::new(io::stdin()),
            Self::File(path) => Box::new(open(path)?),
            Self::Url(_) => bail!("{self} is a URL; download it, and pass the file"),
        })
    }

    /// Like [`open_local`](Self::open_local), but standard input ends when standard output closes.
    pub fn open_stream(&self) -> Result<Box<dyn io::Read + Send>> {
        match self {
            Self::Stdin => Ok(Box::new(crate::stdin::WhileOutputIsOpen)),
            _ => self.open_local(),
        }
    }

    /// The origin that the file applies to, if known.
    pub fn origin(&self) -> Option<String> {
        match self {
            Self::Url(url) if !self.is_explicit_file() => {
                maycrawl::origin(url).ok().map(Into::into)
            }
            _ => None,
        }
    }

    /// Whether this URL names a `.txt` file to fetch as is. Any other URL means its origin's
    /// /robots.txt.
    pub fn is_explicit_file(&self) -> bool {
        let Self::Url(url) = self else { return false };
        Url::parse(url).is_ok_and(|url| url.path() != "/robots.txt" && url.path().ends_with(".txt"))
    }
}
