//~ Deserialize` is not general enough
//~ `&str` must implement

use firesteel::prelude::*;

pub fn mistake(sc: &Context) {
    let _ = sc.parallelize(["a", "b"]);
}
