//! A radix trie from literal heads to rules.
//!
//! It branches only on the bytes where heads diverge and stores no text, so the caller must match
//! each candidate in full.

/// Traversal is latency-bound, so a node finds its child with a single lookup.
#[derive(Clone, Copy, Default)]
struct Node {
    /// The length of the text that all heads below share.
    depth: u16,
    /// Edges cover the byte values `lowest_byte..lowest_byte + edge_count`.
    lowest_byte: u8,
    edge_count: u8,
    first_edge: u32,
    first_child: u32,
    /// Index into `rules` of the rules whose head ends here; they extend to the next node's.
    first_rule: u32,
}

const NO_CHILD: u8 = u8::MAX;

#[derive(Clone)]
pub struct Trie {
    /// In breadth-first order, so that siblings are adjacent, plus a sentinel.
    nodes: Box<[Node]>,
    /// Which of its node's children a byte leads to, or [`NO_CHILD`].
    edges: Box<[u8]>,
    rules: Box<[u32]>,
}

impl Trie {
    /// A rule adds its id, a leaf, and at most one node with edges for all of ASCII.
    pub const MAX_BYTES_PER_RULE: usize = size_of::<u32>() + 2 * size_of::<Node>() + 128;

    /// `heads` must be sorted and ASCII, as every normalized pattern is.
    pub fn new(heads: &[(&[u8], u32)]) -> Self {
        let (mut nodes, mut edges) = (Vec::new(), Vec::new());
        let mut rules = Vec::with_capacity(heads.len());
        // For each node, the heads below it and how many bytes they are known to share. Those past
        // `nodes.len()` are still to be built.
        let mut queue = vec![(heads, 0)];
        while let Some(&(below, shared)) = queue.get(nodes.len()) {
            let depth = common_prefix_length(below, shared);
            let ending_here = below.iter().take_while(|(head, _)| head.len() == depth).count();
            let (here, deeper) = below.split_at(ending_here);

            let (first_rule, first_edge, first_child) = (rules.len(), edges.len(), queue.len());
            rules.extend(here.iter().map(|&(_, id)| id));
            let lowest_byte = deeper.first().map_or(0, |(head, _)| head[depth]);
            for child in deeper.chunk_by(|(head, _), (next, _)| head[depth] == next[depth]) {
                let (head, _) = child[0];
                edges.resize(first_edge + usize::from(head[depth] - lowest_byte), NO_CHILD);
                edges.push((queue.len() - first_child) as u8);
                queue.push((child, depth + 1));
            }
            nodes.push(Node {
                depth: depth as u16,
                lowest_byte,
                edge_count: (edges.len() - first_edge) as u8,
                first_edge: first_edge as u32,
                first_child: first_child as u32,
                first_rule: first_rule as u32,
            });
        }
        nodes.push(Node { first_rule: rules.len() as u32, ..Node::default() });
        Self { nodes: nodes.into(), edges: edges.into(), rules: rules.into() }
    }

    /// Calls `candidate` for a superset of the rules whose head is a prefix of `path`.
    #[inline(always)]
    pub fn visit(&self, path: &[u8], candidate: &mut impl FnMut(u32)) {
        let mut node_index = 0;
        loop {
            let node = &self.nodes[node_index];
            for index in node.first_rule..self.nodes[node_index + 1].first_rule {
                candidate(self.rules[index as usize]);
            }
            let Some(&byte) = path.get(usize::from(node.depth)) else { return };
            let edge = byte.wrapping_sub(node.lowest_byte);
            if edge >= node.edge_count {
                return;
            }
            let child = self.edges[node.first_edge as usize + usize::from(edge)];
            if child == NO_CHILD {
                return;
            }
            node_index = node.first_child as usize + usize::from(child);
        }
    }
}

/// The common prefix length of the sorted `heads`, which is known to be at least `shared`.
fn common_prefix_length(heads: &[(&[u8], u32)], shared: usize) -> usize {
    match heads {
        [] => 0,
        [(only, _)] => only.len(),
        // In sorted order, what the first and the last share, all share.
        [(first, _), .., (last, _)] => {
            let pairs = first[shared..].iter().zip(&last[shared..]);
            shared + pairs.take_while(|(a, b)| a == b).count()
        }
    }
}
