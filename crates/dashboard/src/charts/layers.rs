//! Places a directed graph in columns, so that its arrows point right and pass no box on the way.

use std::collections::BTreeMap;

/// What an edge takes of a column that it only crosses, as a part of a row.
const LANE: f64 = 0.35;

/// A column, and the middle of a row.
pub(super) type Place = (usize, f64);

#[derive(Debug)]
pub(super) struct Layout {
    pub(super) nodes: Vec<Place>,
    /// The places that each edge passes, with both ends, from left to right.
    pub(super) routes: Vec<Vec<Place>>,
    pub(super) columns: usize,
    pub(super) rows: f64,
}

/// A node, or an edge on its way through a column.
#[derive(Default)]
struct Stop {
    column: usize,
    /// The connected part of the graph that it belongs to. Each part has a band of rows to itself.
    part: usize,
    before: Vec<usize>,
    row: f64,
}

/// Places `count` nodes in columns and rows. No edge may lead from a node to itself.
pub(super) fn arrange(count: usize, edges: &[(usize, usize)]) -> Layout {
    let (columns, parts) = (columns(count, edges), parts(count, edges));
    let node = |at: usize| Stop { column: columns[at], part: parts[at], ..Stop::default() };
    let mut stops: Vec<_> = (0..count).map(node).collect();
    let routes: Vec<_> = edges.iter().map(|&edge| add_route(&mut stops, edge)).collect();

    let mut cells = BTreeMap::<_, Vec<_>>::new();
    for (at, stop) in stops.iter().enumerate() {
        cells.entry((stop.part, stop.column)).or_default().push(at);
    }
    let (mut band, mut rows) = (0.0, 0.0_f64);
    for ((_, column), members) in cells {
        band = if column == 0 { rows } else { band };
        let level_with_sources = |at: usize| {
            let before = &stops[at].before;
            before.iter().map(|it| stops[*it].row).sum::<f64>() / before.len().max(1) as f64
        };
        let mut wishes: Vec<_> =
            members.into_iter().map(|at| (level_with_sources(at), at)).collect();
        wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut taken = band;
        for (wish, at) in wishes {
            let half = if at < count { 0.5 } else { LANE / 2.0 };
            stops[at].row = wish.max(taken + half);
            taken = stops[at].row + half;
        }
        rows = rows.max(taken);
    }

    let width = columns.iter().max().map_or(1, |last| last + 1);
    let place = |at: usize| (stops[at].column, stops[at].row);
    let routes = routes.into_iter().map(|route| route.into_iter().map(place).collect()).collect();
    Layout { nodes: (0..count).map(place).collect(), routes, columns: width, rows }
}

fn add_route(stops: &mut Vec<Stop>, (from, to): (usize, usize)) -> Vec<usize> {
    let [left, right] = if stops[from].column < stops[to].column { [from, to] } else { [to, from] };
    let mut route = vec![left];
    for column in stops[left].column + 1..stops[right].column {
        route.push(stops.len());
        stops.push(Stop { column, part: stops[left].part, ..Stop::default() });
    }
    route.push(right);
    for &[earlier, later] in route.array_windows() {
        stops[later].before.push(earlier);
    }
    route
}

/// Returns each node's column. Each node comes after its neighbours that were placed first. Only a cycle
/// turns an arrow round.
fn columns(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut columns: Vec<Option<usize>> = vec![None; count];
    let waits = |columns: &[Option<_>], at| {
        edges.iter().any(|&(from, to)| to == at && columns[from].is_none())
    };
    while let Some(next) =
        (0..count).filter(|at| columns[*at].is_none()).min_by_key(|at| waits(&columns, *at))
    {
        let both_ways = edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        let placed = both_ways.filter(|edge| edge.0 == next).filter_map(|edge| columns[edge.1]);
        columns[next] = Some(placed.max().map_or(0, |column| column + 1));
    }
    columns.into_iter().flatten().collect()
}

/// Returns, for each node, the first node that it is connected with.
fn parts(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut parts: Vec<_> = (0..count).collect();
    for &(a, b) in edges {
        let (kept, merged) = (parts[a].min(parts[b]), parts[a].max(parts[b]));
        parts.iter_mut().filter(|part| **part == merged).for_each(|part| *part = kept);
    }
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_edge_goes_round_the_node_that_it_skips() {
        let layout = arrange(3, &[(0, 1), (1, 2), (0, 2)]);
        assert_eq!(layout.nodes.iter().map(|it| it.0).collect::<Vec<_>>(), [0, 1, 2]);
        assert!(layout.routes[2][1].1 > layout.nodes[1].1 + 0.5);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn nodes_never_overlap_even_in_cycles(mut edges in prop::collection::vec((0..12_usize, 0..12_usize), 0..24)) {
            edges.retain(|(a, b)| a != b);
            let Layout { nodes, routes, columns, rows } = arrange(12, &edges);
            for (at, a) in nodes.iter().enumerate() {
                prop_assert!(a.0 < columns && a.1 > 0.49 && a.1 < rows - 0.49);
                prop_assert!(nodes[..at].iter().all(|b| a.0 != b.0 || (a.1 - b.1).abs() > 0.99));
            }
            prop_assert!(routes.iter().flat_map(|it| it.array_windows()).all(|[a, b]| a.0 + 1 == b.0));
        }
    }
}
