//! Products, permutations and combinations: each walks through choices of positions in lexicographic order.

use catnipc_runtime::core::heap;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::protocol::call::Arguments;
use catnipc_runtime::protocol::iter;
use catnipc_runtime::{Error, Object, OrNone, Rest, Result, Trace, Tuple, Value};

#[derive(Clone, Copy)]
enum Scheme {
    Product,
    Permutations,
    Combinations,
    CombinationsWithReplacement,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Fresh,
    Running,
    Ended,
}

#[derive(Trace)]
struct Choices {
    #[trace(skip)]
    scheme: Scheme,
    /// The slots of a tuple draw on these in turn, over and over.
    pools: Vec<Vec<Value>>,
    width: usize,
    /// The current choice. A permutation keeps the unused positions after it, in rising order.
    positions: SharedRefCell<Vec<usize>>,
    #[trace(skip)]
    stage: Cell<Stage>,
}

impl Choices {
    fn of(scheme: Scheme, pools: Vec<Vec<Value>>, width: usize) -> Result<Value> {
        let size = pools.iter().map(Vec::len).min().unwrap_or(0);
        let allows_repeats = matches!(scheme, Scheme::Product | Scheme::CombinationsWithReplacement);
        let is_possible = size >= if allows_repeats { width.min(1) } else { width };
        heap::check_size(width, size_of::<usize>())?;
        let positions = if allows_repeats { vec![0; width] } else { (0..size).collect() };
        let stage = Cell::new(if is_possible { Stage::Fresh } else { Stage::Ended });
        Ok(Value::object(Choices { scheme, pools, width, positions: positions.into(), stage }))
    }

    fn pool(&self, slot: usize) -> &[Value] {
        &self.pools[if slot < self.pools.len() { slot } else { slot % self.pools.len() }]
    }

    /// Moves to the next choice; `None` after the last.
    fn step(&self, positions: &mut [usize]) -> Option<()> {
        let width = self.width;
        let last_below = |limit: &dyn Fn(usize) -> usize| (0..width).rfind(|&slot| positions[slot] < limit(slot));
        match self.scheme {
            Scheme::Product => {
                let slot = last_below(&|slot| self.pool(slot).len() - 1)?;
                positions[slot] += 1;
                positions[slot + 1..].fill(0);
            }
            Scheme::Combinations => {
                let slot = last_below(&|slot| slot + positions.len() - width)?;
                let first = positions[slot] + 1;
                positions[slot..width].iter_mut().zip(first..).for_each(|(position, next)| *position = next);
            }
            Scheme::CombinationsWithReplacement => {
                let slot = last_below(&|slot| self.pool(slot).len() - 1)?;
                let next = positions[slot] + 1;
                positions[slot..].fill(next);
            }
            Scheme::Permutations => {
                // With the unused positions falling, the next full permutation changes the choice.
                positions[width..].reverse();
                let slot = positions.windows(2).rposition(|pair| pair[0] < pair[1])?;
                let successor = positions.iter().rposition(|&position| position > positions[slot])?;
                positions.swap(slot, successor);
                positions[slot + 1..].reverse();
            }
        }
        Some(())
    }
}

impl Object for Choices {
    fn type_name(&self) -> &str {
        match self.scheme {
            Scheme::Product => "itertools.product",
            Scheme::Permutations => "itertools.permutations",
            Scheme::Combinations => "itertools.combinations",
            Scheme::CombinationsWithReplacement => "itertools.combinations_with_replacement",
        }
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        interrupt::poll()?;
        let mut positions = self.positions.borrow_mut();
        let stage = self.stage.replace(Stage::Running);
        if stage == Stage::Ended || stage == Stage::Running && self.step(&mut positions).is_none() {
            self.stage.set(Stage::Ended);
            return Ok(None);
        }
        let chosen: Arguments = (0..self.width).map(|slot| self.pool(slot)[positions[slot]].clone()).collect();
        Ok(Some(Tuple::from_slice(&chosen)))
    }
}

pub(super) fn product(Rest(iterables): Rest, repeat: Option<i64>) -> Result<Value> {
    let repeat =
        usize::try_from(repeat.unwrap_or(1)).map_err(|_| Error::value("repeat argument cannot be negative"))?;
    let width = iterables.len().checked_mul(repeat).ok_or_else(|| Error::overflow("repeat argument too large"))?;
    Choices::of(Scheme::Product, iterables.iter().map(iter::collect).collect::<Result<_>>()?, width)
}

fn selections(scheme: Scheme, iterable: &Value, r: Option<i64>) -> Result<Value> {
    let pool = iter::collect(iterable)?;
    let width = r.map_or(Ok(pool.len()), usize::try_from).map_err(|_| Error::value("r must be non-negative"))?;
    Choices::of(scheme, vec![pool], width)
}

pub(super) fn permutations(iterable: &Value, OrNone(r): OrNone<i64>) -> Result<Value> {
    selections(Scheme::Permutations, iterable, r)
}

pub(super) fn combinations(iterable: &Value, r: i64) -> Result<Value> {
    selections(Scheme::Combinations, iterable, Some(r))
}

pub(super) fn combinations_with_replacement(iterable: &Value, r: i64) -> Result<Value> {
    selections(Scheme::CombinationsWithReplacement, iterable, Some(r))
}
