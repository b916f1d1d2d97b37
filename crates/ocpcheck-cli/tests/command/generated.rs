//! The logs of the benchmarks.

use ocpcheck_benches::{Log, Order, Shape};

#[test]
fn logs_have_exactly_the_planted_faults() {
    for (shape, kinds) in [(Shape::Mixed, 3), (Shape::Events, 3), (Shape::Graph, 1)] {
        for (order, faults) in [(Order::Spec, 0), (Order::Sorted, 7)] {
            let log = Log { megabytes: 1.0, shape, order, one_line: false, faults };
            let report = ocpcheck::Validator::default().validate(&log.bytes()[..]);
            assert_eq!((report.errors(), report.warnings()), (kinds * faults, 0));
        }
    }
}
