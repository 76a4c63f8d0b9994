//! The strongly connected components of a graph, by Kosaraju's algorithm.

/// Returns a number for each node, which two nodes share if each leads to the other. `successors` has the edges of each.
pub fn of(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (node, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&target| predecessors[target].push(node));
    }
    let mut components = vec![None; successors.len()];
    for root in postorder(successors).into_iter().rev() {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if components[node].is_none() {
                components[node] = Some(root);
                pending.extend(&predecessors[node]);
            }
        }
    }
    components.into_iter().flatten().collect()
}

fn postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut pending = Vec::from_iter((0..successors.len()).map(|node| (node, false)));
    while let Some((node, is_finished)) = pending.pop() {
        if is_finished {
            order.push(node);
        } else if !std::mem::replace(&mut is_seen[node], true) {
            pending.push((node, true));
            pending.extend(successors[node].iter().map(|&next| (next, false)));
        }
    }
    order
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_between_two_cycles_is_in_neither() {
        let found = super::of(&[vec![1], vec![0, 2], vec![3], vec![4], vec![3], vec![0]]);
        let first_of = |node: usize| found.iter().position(|&other| other == found[node]).unwrap();
        assert_eq!([0, 1, 2, 3, 4, 5].map(first_of), [0, 0, 2, 3, 3, 5]);
    }
}
