//! The functions that cases are made of.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub type Row = (i64, i64);

pub fn mix(a: i64, b: i64) -> i64 {
    let z = (a as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(b as u64).wrapping_add(1);
    let z = z.wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((z ^ (z >> 31)) as i64).rem_euclid(1_000_000_007)
}

pub fn code((k, v): Row) -> i64 {
    mix(k, v)
}

pub fn bag(values: impl IntoIterator<Item = i64>) -> i64 {
    code(values.into_iter().fold((0, 0), |(count, sum), value| (count + 1, sum + mix(1, value))))
}

pub fn digest(rows: impl IntoIterator<Item = Row>) -> i64 {
    bag(rows.into_iter().map(code))
}

pub fn meld((a, b): (Row, Row)) -> Row {
    (a.0, mix(a.1, code(b)))
}

pub fn real((_, v): Row) -> f64 {
    v.rem_euclid(1000) as f64 / 4.0
}

/// Every named function. The operation says which of the methods applies.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Function {
    #[default]
    Same, Swap, Shift, NegateKey, Rekey,
    EvenKey, OddValue, KeyBelowValue, Never,
    Mirror, Spread,
    Increment, Square, #[serde(rename = "mod_4")] Mod4, Zero,
    Twice, CountUp,
    Key, Value, Total, #[serde(rename = "value_mod_5")] ValueMod5, Code,
    Sum, Min, Max, Xor,
    Tag, Number, Tally,
    Digest, Chain,
    Summary, MatchKeys,
}

impl Function {
    pub fn map(self, (k, v): Row) -> Row {
        match self {
            Self::Same => (k, v),
            Self::Swap => (v, k),
            Self::Shift => (k.wrapping_add(1), v.wrapping_sub(1)),
            Self::NegateKey => (k.wrapping_neg(), v),
            Self::Rekey => (k.wrapping_add(v).rem_euclid(7) - 3, v),
            _ => self.misplaced(),
        }
    }

    pub fn accepts(self, (k, v): Row) -> bool {
        match self {
            Self::EvenKey => k.rem_euclid(2) == 0,
            Self::OddValue => v.rem_euclid(2) == 1,
            Self::KeyBelowValue => k < v,
            Self::Never => false,
            _ => self.misplaced(),
        }
    }

    pub fn flat_map(self, (k, v): Row) -> Vec<Row> {
        match self {
            Self::Mirror => vec![(k, v), (v, k)],
            Self::Spread => (0..v.rem_euclid(3)).map(|i| (k.wrapping_add(i), v)).collect(),
            _ => self.misplaced(),
        }
    }

    pub fn map_value(self, v: i64) -> i64 {
        match self {
            Self::Increment => v.wrapping_add(1),
            Self::Square => v.wrapping_mul(v),
            Self::Mod4 => v.rem_euclid(4),
            Self::Zero => 0,
            _ => self.misplaced(),
        }
    }

    pub fn flat_map_value(self, v: i64) -> Vec<i64> {
        match self {
            Self::Twice => vec![v, v],
            Self::CountUp => (0..v.rem_euclid(3)).map(|i| v.wrapping_add(i)).collect(),
            _ => self.misplaced(),
        }
    }

    pub fn select(self, (k, v): Row) -> i64 {
        match self {
            Self::Key => k,
            Self::Value => v,
            Self::Total => k.wrapping_add(v),
            Self::ValueMod5 => v.rem_euclid(5),
            Self::Code => mix(k, v),
            _ => self.misplaced(),
        }
    }

    pub fn combine(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Sum => a.wrapping_add(b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Xor => a ^ b,
            _ => self.misplaced(),
        }
    }

    pub fn combine_rows(self, a: Row, b: Row) -> Row {
        (self.combine(a.0, b.0), self.combine(a.1, b.1))
    }

    pub fn neutral(self) -> i64 {
        match self {
            Self::Min => i64::MAX,
            Self::Max => i64::MIN,
            _ => 0,
        }
    }

    pub fn map_partition(self, partition: usize, rows: impl Iterator<Item = Row>) -> Vec<Row> {
        let p = partition as i64;
        match self {
            Self::Tag => rows.map(|(k, v)| (k, mix(p, v))).collect(),
            Self::Number => rows.zip(0..).map(|((k, v), i)| (k, mix(mix(p, i), v))).collect(),
            Self::Tally => {
                let mut groups = BTreeMap::<_, Vec<_>>::new();
                rows.for_each(|(k, v)| groups.entry(k).or_default().push(v));
                groups.into_iter().map(|(k, values)| (k, bag(values))).collect()
            }
            _ => self.misplaced(),
        }
    }

    pub fn summarize(self, rows: Vec<Row>) -> i64 {
        match self {
            Self::Digest => digest(rows),
            Self::Chain => rows.into_iter().map(code).fold(0, mix),
            _ => self.misplaced(),
        }
    }

    pub fn zip_partitions(self, a: Vec<Row>, b: Vec<Row>) -> Vec<Row> {
        match self {
            Self::Summary => vec![(a.len() as i64 - b.len() as i64, mix(digest(a), digest(b)))],
            Self::MatchKeys => {
                let partners = |k| b.iter().filter(move |other| other.0 == k);
                a.into_iter().flat_map(|(k, v)| partners(k).map(move |other| (k, mix(v, other.1)))).collect()
            }
            _ => self.misplaced(),
        }
    }

    fn misplaced(self) -> ! {
        panic!("{self:?} does not suit this operation")
    }
}
