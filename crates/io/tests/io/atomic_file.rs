use std::fs;
use std::io::Write;
use std::path::Path;

use maycrawl_io::AtomicFile;

fn stage_file(path: &Path) -> AtomicFile {
    let file = AtomicFile::create(path).unwrap();
    file.as_file().write_all(b"new").unwrap();
    file
}

#[test]
fn targets_change_only_on_commit() {
    let directory = tempfile::tempdir().unwrap();
    let [existing, absent] = ["existing", "absent"].map(|name| directory.path().join(name));
    fs::write(&existing, "old").unwrap();

    drop([stage_file(&existing), stage_file(&absent)]);
    assert_eq!(fs::read(&existing).unwrap(), b"old");
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);

    let files = vec![stage_file(&existing), AtomicFile::create(&absent).unwrap()];
    fs::write(files[1].temporary_path(), "new").unwrap();
    assert_eq!(files[1].temporary_path().parent(), Some(files[1].directory()));
    AtomicFile::commit_all(files).unwrap();
    assert_eq!([fs::read(existing).unwrap(), fs::read(absent).unwrap()], [b"new"; 2]);
    assert_eq!(directory.path().read_dir().unwrap().count(), 2);
}

#[test]
fn invalid_targets_fail_before_any_write() {
    let directory = tempfile::tempdir().unwrap();
    for (name, expected) in [(".", "not a regular file"), ("missing/file", "does not exist")] {
        let error = AtomicFile::create(&directory.path().join(name)).unwrap_err();
        assert!(error.to_string().contains(expected), "{name}: {error}");
    }
}

#[cfg(unix)]
#[test]
fn commit_follows_symlinks_and_preserves_the_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir().unwrap();
    let [link, target, plain, cycle] =
        ["link", "target", "plain", "cycle"].map(|name| directory.path().join(name));
    let get_mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o7777;
    symlink("target", &link).unwrap();
    fs::write(&plain, "").unwrap();

    stage_file(&link).commit().unwrap();
    assert_eq!(get_mode(&target), get_mode(&plain), "a new file gets the umask's mode");
    for mode in [0o664, 0o600, 0o444] {
        fs::write(&target, "old").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(mode)).unwrap();
        stage_file(&link).commit().unwrap();
        assert_eq!((get_mode(&target), fs::read(&target).unwrap()), (mode, b"new".to_vec()));
        assert!(link.is_symlink());
    }

    let error = maycrawl_io::rewrite_file(&link, b"newer").unwrap_err();
    assert!(error.to_string().contains("read-only"), "{error}");
    symlink("cycle", &cycle).unwrap();
    assert!(AtomicFile::create(&cycle).is_err());
}
