use std::io::{self, Read, Write};

use maycrawl_io::{
    BackgroundReader, ChunkSize, FileSignature, LineChunks, decode_utf8, decompress,
    normalize_newlines,
};

struct FailingReader;

impl Read for FailingReader {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("disk failure"))
    }
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn list_chunk_sizes() -> impl Iterator<Item = ChunkSize> {
    (1..30).flat_map(|size| [ChunkSize::Fill(size), ChunkSize::SingleRead(size)])
}

#[test]
fn input_is_decompressed_and_decoded_across_read_boundaries() {
    let two_members = [compress(b"a\r"), compress(b"\nb")].concat();
    for (input, expected_signature, expected) in [
        (&two_members[..], FileSignature::Gzip, "a\nb"),
        (b"\xff\xfea\0\r\0b\0", FileSignature::Unknown, "a\nb"),
        (b"\xef\xbb\xbfa\r\r\n", FileSignature::Unknown, "a\n\n"),
        (b"PK\x03\x04", FileSignature::Zip, "PK\x03\x04"),
        (b"PK", FileSignature::Unknown, "PK"),
    ] {
        for index in 0..input.len() {
            let (head, tail) = input.split_at(index);
            let (signature, reader) = decompress(Box::new(head.chain(tail))).unwrap();
            let text = io::read_to_string(normalize_newlines(decode_utf8(reader))).unwrap();
            assert_eq!((signature, &*text), (expected_signature, expected), "{input:?} at {index}");
        }
    }
}

#[test]
fn chunks_hold_complete_lines() {
    for (input, expected) in [("", ""), ("\n\n", "\n\n"), ("one\n\n12345", "one\n\n12345\n")] {
        for size in list_chunk_sizes() {
            let chunks = LineChunks::new(Box::new(input.as_bytes()), size, 5);
            let chunks: Vec<_> = chunks.map(|chunk| chunk.unwrap().into_bytes()).collect();
            assert!(chunks.iter().all(|chunk| chunk.ends_with(b"\n")), "{input:?}, {size:?}");
            assert_eq!(chunks.concat(), expected.as_bytes(), "{size:?}");
        }
    }
}

#[test]
fn an_overlong_line_is_bounded_and_detectable() {
    let input = format!("123456{}\nnext\n", "x".repeat(1000));
    for size in list_chunk_sizes() {
        let chunks = LineChunks::new(Box::new(input.as_bytes()), size, 5);
        let chunks: Vec<_> = chunks.map(Result::unwrap).collect();
        let lines: Vec<_> = chunks.iter().flat_map(|chunk| chunk.lines()).collect();
        assert!(lines[0].starts_with(b"123456") && lines[0].len() < 40, "{size:?}");
        assert_eq!(lines[1..], [b"next"], "{size:?}");
    }
}

#[test]
fn a_read_error_follows_the_complete_lines() {
    for size in list_chunk_sizes() {
        let input = BackgroundReader::spawn(b"one\ntwo\nthr".chain(FailingReader));
        let mut chunks: Vec<_> = LineChunks::new(Box::new(input), size, 5).collect();
        assert_eq!(chunks.pop().unwrap().unwrap_err().to_string(), "disk failure");
        let bytes = chunks.into_iter().flat_map(|chunk| chunk.unwrap().into_bytes());
        assert_eq!(bytes.collect::<Vec<_>>(), b"one\ntwo\n", "{size:?}");
    }
}
