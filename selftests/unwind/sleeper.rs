// SPDX-License-Identifier: GPL-2.0
use std::sync::Mutex;

static TABLE: Mutex<u32> = Mutex::new(0);

mod store {
    #[inline(never)]
    pub fn update() {
        println!("ready");
        *super::TABLE.lock().unwrap() += 1; // label: lock
    }
}

fn main() {
    let _held = TABLE.lock().unwrap();

    store::update(); // label: main
}
