use super::*;
use serde_json::value::RawValue;

const SAMPLE: &str = concat!(
    r#"{"a": [{"n":12,"a key of more than 16":"x"}, {"n":0.5e1,"a key of more than 16":{}},{"n":-1}],"#,
    "\r\n\t",
    r#""é\n" : [[], true,false ,null, "a string of more than 16 \"bytes\"", 12345678901234567890, 7]}"#
);

fn skim(json: impl AsRef<[u8]>, avoided: Option<&[u8]>) -> Result<(usize, usize, bool), usize> {
    let padded = [json.as_ref(), &[b'?'; 48]].concat();
    Skim::over(&padded, avoided).map(|skim| (skim.length, skim.tokens, skim.has_line_break))
}

#[test]
fn it_counts_bytes_and_tokens_and_sees_line_breaks() {
    assert_eq!(skim(SAMPLE, None), Ok((SAMPLE.len(), 25, true)));
    assert_eq!(skim("[\t1,\r2 ]", None), Ok((8, 3, false)));
    assert_eq!(skim("[\n\n]", None), Ok((4, 1, true)));
    assert_eq!(skim(r#"[{"a":1},{"a":2},{"a":}]"#, None), Err(22));
}

#[test]
fn it_accepts_what_another_parser_does_after_any_damage() {
    for at in 1..SAMPLE.len() {
        let (head, tail) = SAMPLE.as_bytes().split_at(at);
        for (bytes, skipped) in
            b"\"\\,:[]{} \n\x0B\0-.e01ax\xC3".chunks(1).chain([&[][..]]).flat_map(|it| [(it, 0), (it, 1)])
        {
            let json = [head, bytes, &tail[skipped..]].concat();
            let first = serde_json::Deserializer::from_slice(&json).into_iter::<&RawValue>().next().unwrap();
            let expected = first.ok().map(|value| value.get().len());
            assert_eq!(skim(&json, None).ok().map(|it| it.0), expected, "{}", String::from_utf8_lossy(&json));
        }
    }
}

#[test]
fn it_gives_up_at_a_key_that_may_be_the_avoided_one() {
    for (key, passes) in [("ext", false), (r"\u0065xt", false), ("exT", true), ("ex", true), ("extra", true)] {
        let json = format!(r#"[{{"a":"ext"}},{{"{key}":1}}]"#);
        assert_eq!([None, Some(&b"ext"[..])].map(|avoided| skim(&json, avoided).is_ok()), [true, passes], "{key}");
    }
}

#[test]
fn it_gives_up_at_its_depth() {
    let nested = |depth| skim("[".repeat(depth) + &"]".repeat(depth), None).map(|it| it.0);
    assert_eq!([nested(DEEPEST), nested(DEEPEST + 1)], [Ok(2 * DEEPEST), Err(DEEPEST)]);
}

#[test]
fn a_head_is_compared_to_its_last_byte() {
    for length in 1..=size_of::<Ahead>() {
        let head = Head { bytes: [b'a'; _], length: length as u8 };
        for at in 0..size_of::<Ahead>() {
            assert_eq!(head.starts(&std::array::from_fn(|index| b'a' + u8::from(index == at))), at >= length);
        }
    }
}
