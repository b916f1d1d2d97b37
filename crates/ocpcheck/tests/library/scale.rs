//! Inputs on which recursion would overflow the stack, or a quadratic step would never end.

use crate::support::*;
use ocpcheck::Status;

const MILLION: usize = 1_000_000;
const MANY: usize = 500_000;

#[test]
fn a_chain_of_a_million_dependencies_open_and_closed() {
    let nodes = nodes(MILLION);
    // In this order the links do not rule a cycle out, so the search runs.
    let start = |at: usize| (2 * at + at / (MILLION / 2)) % MILLION;
    let chain = |links| {
        let edges = list(links, |at| {
            format!(r#"{{"from":"n{}","to":"n{}","tier":"verified"}}"#, start(at), (start(at) + 1) % MILLION)
        });
        check(document(&format!(r#""nodes":{nodes},"edges":{edges}"#)))
    };
    assert_eq!(chain(MILLION - 1).status, Status::Pass);
    let message = chain(MILLION).only().message.clone();
    assert!(message.ends_with("'n6' -> 'n7' -> … 999992 more -> 'n0'"), "{message}");
}

#[test]
fn a_group_chain_a_million_deep() {
    let groups = list(MILLION, |at| format!(r#"{{"id":"g{at}","parent":"g{}"}}"#, (at + 1) % MILLION));
    assert_eq!(check(document(&format!(r#""nodes":[],"groups":{groups}"#))).brief(), ["E121 groups"]);
}

#[test]
fn an_object_with_half_a_million_keys() {
    let keys = (0..MANY).map(|at| format!(r#""k{at}":"v","#)).collect::<String>() + r#""ocp.x":"v""#;
    let json = document(&format!(
        r#""nodes":[{{"id":"a","kind":"impl","labels":{{{keys}}},"ext":{{{keys}}}}}],"ext":{{{keys}}}"#
    ));
    let outcome = check_with(json, |options| (options.strict, options.max_memory) = (true, 2 << 30));
    assert_eq!(outcome.brief(), ["E181 ext/ocp.x", "E181 nodes/0/ext/ocp.x"]);
}

#[test]
fn an_artifact_with_half_a_million_consumers_and_as_many_edges() {
    let attempts = list(MANY + 1, |at| format!(r#"{{"id":"t{at}","node":"n0","status":"working"}}"#));
    let edges = list(MANY + 1, |at| {
        format!(
            r#"{{"from":"n0","to":"n0","kind":"artifact","tier":"verified","artifact":"f","from_attempt":"t0","to_attempt":"t{at}"}}"#
        )
    });
    let artifact = format!(
        r#"{{"id":"f","path":"f","kind":{{"value":"code","tier":"verified"}},"producer":"t0","writers":["t0"],
            "consumers":{},"first_write_at":null,"n_writes":1,"n_reads":null}}"#,
        list(MANY, |at| format!(r#""t{at}""#))
    );
    let json =
        document(&format!(r#""artifacts":[{artifact}],"attempts":{attempts},"edges":{edges},"nodes":{}"#, nodes(1)));
    assert_eq!(check_with(json, |options| options.max_memory = 1 << 30).brief(), ["E164 edges/500000/to_attempt"]);
}
