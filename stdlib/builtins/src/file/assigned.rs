//! The attributes that a program adds to a file, as in `data.name = "report.csv"`.

use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::{Name, TextBuf, Trace, Value};

#[derive(Default, Trace)]
pub(super) struct Assigned(SharedRefCell<Vec<(Name, Value)>>);

impl Assigned {
    pub fn get(&self, name: Name) -> Option<Value> {
        self.0.borrow().iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
    }

    pub fn set(&self, name: Name, value: Value) {
        let mut all = self.0.take();
        let replaced = all.iter().position(|(known, _)| *known == name).map(|at| all.swap_remove(at));
        all.push((name, value));
        self.0.replace(all);
        drop(replaced);
    }

    pub fn copy_from(&self, other: &Assigned) {
        let all = other.0.borrow().clone();
        self.0.replace(all);
    }

    pub fn clear(&self) {
        drop(self.0.take());
    }

    pub fn names(&self) -> Vec<TextBuf> {
        self.0.borrow().iter().map(|(name, _)| name.text().into()).collect()
    }
}
