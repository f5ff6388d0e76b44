//! Reads the cases and corpora in `MAYCRAWL_DATA`, which are not part of the project.
#![allow(dead_code)]

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

pub fn path(name: &str) -> PathBuf {
    PathBuf::from(
        std::env::var_os("MAYCRAWL_DATA")
            .expect("set MAYCRAWL_DATA to the directory with cases/ and corpus/"),
    )
    .join(name)
}

pub fn rows(name: &str) -> Vec<Value> {
    let file = std::fs::File::open(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
    let input: Box<dyn Read> = if name.ends_with(".gz") {
        Box::new(flate2::read::MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let rows: Vec<Value> = BufReader::new(input)
        .lines()
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect();
    assert!(!rows.is_empty(), "{name} is empty");
    rows
}

pub fn body(row: &Value) -> Vec<u8> {
    row["robots"].as_str().map_or_else(
        || BASE64_STANDARD.decode(row["robots_base64"].as_str().unwrap()).unwrap(),
        Into::into,
    )
}

pub fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}
