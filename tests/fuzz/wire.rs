//! Feeds the protocol whatever libFuzzer makes up.

#![no_main]

use std::cell::RefCell;

use gateway_tests::wire::Target;

/// After this many inputs the trail in memory is thrown away.
const INPUTS_PER_TARGET: u32 = 2000;

thread_local! {
    static TARGET: RefCell<(Target, u32)> = RefCell::default();
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET.with_borrow_mut(|(target, fed)| {
        *fed += 1;
        if *fed == INPUTS_PER_TARGET {
            (*target, *fed) = Default::default();
        }
        target.feed(bytes);
    });
});
