//! A stable merge sort whose comparison may fail or contradict itself, as the standard library's
//! may not. On a short input it makes the comparisons of CPython, in the same order.

use catnipc_runtime::Result;
use catnipc_runtime::core::interrupt;

/// An input of fewer items is sorted by insertion.
pub(super) const SHORT: usize = 64;

#[inline]
pub(super) fn sort(items: &mut [u32], less: &impl Fn(u32, u32) -> Result<bool>) -> Result<()> {
    if items.len() < 2 {
        return Ok(());
    }
    let sorted = leading_run(items, less)?;
    sort_rest(items, sorted, less)
}

/// Sorts `items`, of which the first `sorted` are in order.
fn sort_rest(items: &mut [u32], sorted: usize, less: &impl Fn(u32, u32) -> Result<bool>) -> Result<()> {
    if items.len() < SHORT || sorted == items.len() {
        return (sorted..items.len()).try_for_each(|end| insert_last(&mut items[..=end], less));
    }
    interrupt::check()?;
    let middle = sorted.max(items.len() / 2);
    sort_rest(&mut items[..middle], sorted, less)?;
    sort(&mut items[middle..], less)?;
    merge(items, middle, less)
}

/// Puts in order the items that start out ascending or descending, and tells how many they are.
fn leading_run(items: &mut [u32], less: &impl Fn(u32, u32) -> Result<bool>) -> Result<usize> {
    let ascend = |items: &[u32], mut end: usize| {
        while end < items.len() && !less(items[end], items[end - 1])? {
            end += 1;
        }
        Result::Ok(end)
    };
    let mut end = ascend(items, 1)?;
    if end == items.len() || end > 1 && less(items[0], items[end - 1])? {
        return Ok(end);
    }
    // The run descends. Each group of equal items is reversed twice, which keeps its order.
    items[..end].reverse();
    let mut group = end;
    end += 1;
    while end < items.len() {
        if less(items[end], items[end - 1])? {
            items[group..end].reverse();
            group = end;
        } else if less(items[end - 1], items[end])? {
            break;
        }
        end += 1;
    }
    items[group..end].reverse();
    items[..end].reverse();
    ascend(items, end)
}

/// Moves the last item to its place among the others, which are in order.
fn insert_last(items: &mut [u32], less: &impl Fn(u32, u32) -> Result<bool>) -> Result<()> {
    let last = items.len() - 1;
    let (item, mut low, mut high) = (items[last], 0, last);
    while low < high {
        let middle = (low + high) / 2;
        if less(item, items[middle])? { high = middle } else { low = middle + 1 }
    }
    items.copy_within(low..last, low + 1);
    items[low] = item;
    Ok(())
}

/// Merges the two sorted parts that meet at `middle`.
fn merge(items: &mut [u32], middle: usize, less: &impl Fn(u32, u32) -> Result<bool>) -> Result<()> {
    if !less(items[middle], items[middle - 1])? {
        return Ok(());
    }
    interrupt::check()?;
    let left = items[..middle].to_vec();
    let (mut right, mut merged) = (middle, 0);
    for item in left {
        while right < items.len() && less(items[right], item)? {
            items[merged] = items[right];
            (right, merged) = (right + 1, merged + 1);
        }
        items[merged] = item;
        merged += 1;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use catnipc_runtime::core::sync::cell::SharedRefCell;

    use super::*;

    #[test]
    fn is_stable() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in (0..200).chain(0..20).chain([1000]) {
            let keys: Vec<u8> = (0..len).map(|_| random.u8(..4)).collect();
            let (mut items, mut expected): (Vec<u32>, Vec<u32>) = ((0..len).collect(), (0..len).collect());
            sort(&mut items, &|a, b| Ok(keys[a as usize] < keys[b as usize])).unwrap();
            expected.sort_by_key(|&item| keys[item as usize]);
            assert_eq!(items, expected);
        }
    }

    #[test]
    fn keeps_every_item_whatever_the_comparison_says() {
        let random = SharedRefCell::new(fastrand::Rng::with_seed(1));
        for len in 0..300 {
            let mut items: Vec<u32> = (0..len).collect();
            sort(&mut items, &|_, _| Ok(random.borrow_mut().bool())).unwrap();
            items.sort_unstable();
            assert!(items.into_iter().eq(0..len));
        }
    }
}
