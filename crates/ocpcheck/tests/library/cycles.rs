//! The suspect of a cycle, its links, and the number of knots.

use crate::support::*;
use ocpcheck::{Code, Finding, Options};

/// An edge between the nodes of these numbers, and its kind.
type Edge = (usize, usize, &'static str);

fn graph(count: usize, edges: &[Edge], has_edges_first: bool) -> String {
    let edge = |index: usize| {
        let (from, to, kind) = edges[index];
        format!(r#"{{"from":"n{from}","to":"n{to}","kind":"{kind}","tier":"verified"}}"#)
    };
    let mut members = [format!(r#""nodes":{}"#, nodes(count)), format!(r#""edges":{}"#, list(edges.len(), edge))];
    members.rotate_left(has_edges_first.into());
    document(&members.join(","))
}

/// The finding of a cycle, which must be the same in small batches on several threads, and with the ids spilled.
fn cycle(json: &str) -> Option<Finding> {
    let tunings = [(None, None), (Some(300), None), (Some(300), Some(0))];
    let found = tunings.map(|(batch, spill_past)| {
        let validator =
            tuned(options(|it: &mut Options| it.threads = 3), Tuning { batch, spill_past, ..Tuning::default() });
        let findings = Outcome::of(&validator.validate(json.as_bytes())).findings;
        findings.into_iter().find(|finding| matches!(finding.code, Code::E121 | Code::E122))
    });
    assert!(found.iter().all(|finding| *finding == found[0]), "{found:?}");
    found[0].clone()
}

fn links(finding: &Finding) -> Vec<String> {
    finding.related.iter().map(|link| format!("{} {} {}", link.path, link.from, link.to)).collect()
}

fn of_deps(count: usize, pairs: &[(usize, usize)]) -> Finding {
    let edges: Vec<_> = pairs.iter().map(|&(from, to)| (from, to, "dep")).collect();
    cycle(&graph(count, &edges, false)).unwrap()
}

#[test]
fn the_one_edge_that_runs_the_other_way_is_the_suspect() {
    let finding = of_deps(3, &[(0, 1), (2, 0), (1, 2)]);
    assert_eq!(links(&finding), ["$['edges'][1] n2 n0", "$['edges'][0] n0 n1", "$['edges'][2] n1 n2"]);
    assert_eq!(finding.path, "$['edges']");
    assert_eq!(
        finding.message,
        "dep and fan_in edges form a cycle, in 1 knot; the suspect is $['edges'][1], from 'n2' to 'n0', which runs \
         against the order of the nodes and closes 'n0' -> 'n1' -> 'n2' -> 'n0'"
    );
    // Most edges run backward here.
    assert_eq!(links(&of_deps(3, &[(1, 0), (0, 2), (2, 1)]))[0], "$['edges'][1] n0 n2");
    // On a tie they run forward.
    assert_eq!(links(&of_deps(2, &[(1, 0), (0, 1)]))[0], "$['edges'][0] n1 n0");
    assert_eq!(links(&of_deps(2, &[(1, 1), (0, 1)])), ["$['edges'][0] n1 n1"]);
}

#[test]
fn otherwise_the_last_edge_is_the_suspect() {
    let finding = of_deps(6, &[(3, 1), (0, 2), (1, 0), (2, 3), (4, 5)]);
    assert_eq!(
        links(&finding),
        ["$['edges'][3] n2 n3", "$['edges'][0] n3 n1", "$['edges'][2] n1 n0", "$['edges'][1] n0 n2"]
    );
    assert!(finding.message.contains("comes last in the file"), "{finding:?}");
}

#[test]
fn a_long_cycle_lists_twenty_links() {
    let finding = of_deps(402, &(0..402).map(|node| ((node + 200) % 402, (node + 201) % 402)).collect::<Vec<_>>());
    assert_eq!(finding.related.len(), 20);
    assert_eq!(links(&finding)[..2], ["$['edges'][201] n401 n0", "$['edges'][202] n0 n1"]);
    assert!(finding.message.ends_with("'n7' -> … 394 more -> 'n0'"), "{finding:?}");
}

#[test]
fn groups_go_by_their_order_and_only_a_groups_last_parent_counts() {
    let groups = |groups: &str| cycle(&document(&format!(r#""nodes":[],"groups":[{groups}]"#)));
    let finding = groups(r#"{"id":"top"},{"id":"a","parent":"c"},{"id":"b","parent":"a"},{"id":"c","parent":"b"}"#);
    assert_eq!(links(&finding.unwrap()), ["$['groups'][1] a c", "$['groups'][3] c b", "$['groups'][2] b a"]);
    let replaced = r#"{"id":"top"},{"id":"a","parent":"b"},{"id":"b","parent":"a"},{"id":"a","parent":"top"}"#;
    assert_eq!(groups(replaced), None);
    let again = groups(&format!(r#"{replaced},7,{{"id":"a","parent":"b"}}"#)).unwrap();
    assert_eq!(links(&again), ["$['groups'][2] b a", "$['groups'][5] a b"]);
}

#[test]
fn of_three_planted_back_edges_one_is_the_suspect() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = 3 * random.usize(10..100);
        let mut edges: Vec<Edge> = (1..count).map(|node| (node - 1, node, "dep")).collect();
        for node in 1..count {
            // Edges of another kind, and edges that dangle, stand among those that count.
            let earlier = random.usize(..node);
            let others =
                [(earlier, node, "fan_in"), (node, earlier, "spawn"), (count, node, "dep"), (node, count, "dep")];
            edges.push(others[random.usize(..others.len())]);
        }
        let planted = [0, 1, 2].map(|third| {
            let to = random.usize(third * count / 3..(third + 1) * count / 3 - 1);
            (random.usize(to + 1..(third + 1) * count / 3), to, "dep")
        });
        edges.extend(planted);
        random.shuffle(&mut edges);
        let json = graph(count, &edges, random.bool());
        let finding = cycle(&json).unwrap();
        let spelt = |index: usize| format!("$['edges'][{index}] n{} n{}", edges[index].0, edges[index].1);
        let suspects = planted.map(|edge| spelt(edges.iter().position(|&it| it == edge).unwrap()));
        assert!(suspects.contains(&links(&finding)[0]), "seed {seed}: {finding:?}");
        assert!(finding.message.contains("in 3 separate knots") && finding.message.contains(&finding.related[0].path));
    }
}

#[test]
fn the_links_and_knots_of_any_graph_agree_with_a_plain_model() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(1..14);
        let edges: Vec<Edge> =
            (0..random.usize(..18)).map(|_| (random.usize(..count), random.usize(..count), "dep")).collect();
        let mut reaches = vec![vec![false; count]; count];
        edges.iter().for_each(|&(from, to, _)| reaches[from][to] = true);
        for [via, from, to] in (0..count.pow(3)).map(|it| [it / count / count, it / count % count, it % count]) {
            reaches[from][to] |= reaches[from][via] && reaches[via][to];
        }
        let first_of_knot = |node: usize| (0..count).find(|&other| reaches[node][other] && reaches[other][node]);
        let knots = (0..count).filter(|&node| first_of_knot(node) == Some(node)).count();
        let Some(finding) = cycle(&graph(count, &edges, false)) else {
            assert_eq!(knots, 0, "seed {seed}");
            continue;
        };
        assert!(finding.message.contains(&format!(", in {knots} ")), "seed {seed}: {finding:?}");

        let indexes: Vec<usize> =
            finding.related.iter().map(|it| it.path[11..it.path.len() - 1].parse().unwrap()).collect();
        for (place, (link, &index)) in finding.related.iter().zip(&indexes).enumerate() {
            let (from, to, _) = edges[index];
            assert_eq!([&link.from, &link.to], [&format!("n{from}"), &format!("n{to}")]);
            assert_eq!(to, edges[indexes[(place + 1) % indexes.len()]].0, "seed {seed}");
        }
        let lead: i32 = edges.iter().map(|&(from, to, _)| to.cmp(&from) as i32).sum();
        let is_against =
            |&&index: &&usize| edges[index].1.cmp(&edges[index].0) as i32 == if lead >= 0 { -1 } else { 1 };
        let suspect = match indexes.iter().filter(is_against).collect::<Vec<_>>()[..] {
            [only] => only,
            _ => indexes.iter().max().unwrap(),
        };
        assert_eq!(indexes[0], *suspect, "seed {seed}");
    }
}
