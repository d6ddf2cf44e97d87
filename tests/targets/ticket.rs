// The standard library's start-up, UTF-8 checking, parsing, a map, and a panic that is caught.
use std::collections::BTreeMap;
use std::io::Read;

fn main() {
    let mut text = String::new();
    if std::io::stdin().read_to_string(&mut text).is_err() {
        std::process::exit(2);
    }
    let seats = BTreeMap::from([("ox", 7u32), ("elk", 19)]);
    let (name, number) = text.split_once(':').unwrap_or_default();
    if let (Some(&seat), Ok(number)) = (seats.get(name), number.parse::<u32>()) {
        let outcome = std::panic::catch_unwind(|| assert!(seat * 23 != number));
        if outcome.is_err() {
            println!("granted");
        }
    }
}
