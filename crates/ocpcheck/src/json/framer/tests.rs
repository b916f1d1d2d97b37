use super::*;
use std::path::Path;

/// All that a framer says of an input that arrives in these parts. It splits arrays, holds `run`, and streams the rest.
/// Bytes that arrive one by one are never skimmed.
fn replay<'p>(mut parts: impl Iterator<Item = &'p [u8]>, visits: bool) -> Vec<String> {
    let (mut framer, mut said, mut part) = (Framer::new(Vec::new(), usize::MAX), Vec::new(), &[][..]);
    loop {
        let frame = framer.next_with(|token, spelling| {
            if !visits {
                return Interest::Nothing;
            }
            let is_kept = matches!(token, Token::Key | Token::Text);
            said.push(format!("{token:?} {} {:?}", spelling.length, spelling.bytes.filter(|_| is_kept)));
            if token == Token::Key { Interest::Pause } else { Interest::Tokens }
        });
        match frame {
            Ok(Frame::More) if part.is_empty() => match parts.next() {
                Some(next) => part = next,
                None => framer.end_input(),
            },
            Ok(Frame::More) => {
                let spare = framer.spare(part.len());
                let count = spare.len();
                spare.copy_from_slice(part.split_off(..count).unwrap());
                framer.filled(count);
            }
            _ => said.push(format!("{frame:?} {}", framer.whole_until())),
        }
        match frame {
            Ok(Frame::Member { first: b'[', .. }) => framer.split(),
            Ok(Frame::Member { .. }) if framer.key() == b"run" => framer.hold(),
            Ok(Frame::Value(extent)) => said.push(format!("{:?}", &framer.value().unwrap()[..extent.length])),
            Ok(Frame::End) | Err(_) => return said,
            Ok(_) => {}
        }
    }
}

fn assert_same_at_every_split(json: &[u8]) {
    for visits in [true, false] {
        let (whole, shown) = (replay([json].into_iter(), visits), String::from_utf8_lossy(json));
        assert_eq!(replay(json.chunks(1), visits), whole, "{shown}");
        for at in 0..=json.len() {
            assert_eq!(replay([&json[..at], &json[at..]].into_iter(), visits), whole, "at {at}: {shown}");
        }
    }
}

#[test]
fn every_fixture_is_framed_alike_at_every_split() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
    let rules = std::fs::read_dir(folder.join("rules")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = rules.chain([folder.join("example.ocp.json")]).collect();
    assert!(paths.len() > 100);
    paths.iter().for_each(|path| assert_same_at_every_split(&std::fs::read(path).unwrap()));
}

#[test]
fn every_prefix_and_every_damaged_byte_is_framed_alike_at_every_split() {
    let json =
        "\u{FEFF}{\"é\\u00e9\":[-1.5e+3, true,\r\n{\"a\":null}],\"run\":\"😀\\n\",\"x\":{\"k\":[0,false]}} ".as_bytes();
    for at in 0..json.len() {
        assert_same_at_every_split(&json[..at]);
        for byte in *b"\"\\,]}x0\n\xE9" {
            assert_same_at_every_split(&[&json[..at], &[byte], &json[at + 1..]].concat());
        }
    }
}

#[test]
fn items_that_were_proved_elsewhere_are_skipped() {
    let (json, mut framer) = (b"{\"a\":[1,\n2,\n3]}", Framer::new(Vec::new(), 100));
    framer.feed(json);
    while !matches!(framer.next().unwrap(), Frame::Member { .. }) {}
    framer.split();
    assert_eq!(framer.next(), Ok(Frame::Between { is_first: true }));
    framer.skip_to(framer.position().after(b"1,\n2"));
    assert_eq!((framer.next(), framer.whole_until()), (Ok(Frame::Between { is_first: false }), 10));
    let position = Position { line: 3, column: 1, offset: 12 };
    assert_eq!(framer.next(), Ok(Frame::Value(Extent { position, length: 1, tokens: 1 })));
}
