//! The choice of vector instructions, which is made when a loop runs.
#![allow(unsafe_code)]

/// Runs `work`, compiled for the widest vectors that this processor has. That applies to what is inlined into it.
#[inline(always)]
pub fn widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has the feature.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// `items.collect()`, in a loop that [`widest`] applies to. The standard library's own is not inlined.
#[inline(always)]
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut all = Vec::with_capacity(items.len());
    let room = all.spare_capacity_mut();
    let count = widest(
        #[inline(always)]
        move || room.iter_mut().zip(items).map(|(place, item)| place.write(item)).fold(0, |count, _| count + 1),
    );
    // SAFETY: that many items have been written.
    unsafe { all.set_len(count) };
    all
}
