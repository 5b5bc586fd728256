//! Hive-style `name=value` folders.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// How Hive and Spark write a value that is missing or empty.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// All that a file system, a URL or a glob could take for something other than text.
const ESCAPED: &AsciiSet = &{
    let (mut set, mut rest) = (CONTROLS.add(b' '), b"\"#%'*,/:<=>?[\\]^{|}".as_slice());
    while let [byte, others @ ..] = rest {
        (set, rest) = (set.add(*byte), others);
    }
    set
};

pub(crate) fn is_partition(folder_name: &str) -> bool {
    folder_name.contains('=')
}

/// Appends `name=value/`.
pub(crate) fn push_folder(path: &mut String, name: &str, value: &str) {
    // Readers would skip a folder that starts with a dot.
    let (dot, name) = name.strip_prefix('.').map_or(("", name), |rest| ("%2E", rest));
    path.push_str(dot);
    push_escaped(path, name);
    path.push('=');
    push_escaped(path, if value.is_empty() { NULL } else { value });
    path.push('/');
}

/// Only ASCII is escaped, because Spark reads each `%XX` as a whole character.
fn push_escaped(path: &mut String, text: &str) {
    for letter in text.chars() {
        if letter.is_ascii() {
            path.extend(utf8_percent_encode(letter.encode_utf8(&mut [0]), ESCAPED));
        } else {
            path.push(letter);
        }
    }
}

/// The names and values of the folders that a file is in, from the nearest outwards.
pub(crate) fn values(path: &str) -> Vec<(String, Option<String>)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = path.rsplit(std::path::is_separator).skip(1).map_while(|folder| folder.split_once('='));
    pairs.map(|(name, value)| (decoded(name), (value != NULL).then(|| decoded(value)))).collect()
}
