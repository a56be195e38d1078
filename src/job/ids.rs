//! Random ids.

use crate::config::Dialect;

pub(super) const ID_BYTES: usize = 12;

pub(super) fn random_id(dialect: Dialect) -> String {
    new_id(&random_bytes(ID_BYTES), dialect)
}

pub(super) fn new_id(entropy: &[u8], dialect: Dialect) -> String {
    match dialect {
        Dialect::Sidekiq => const_hex::encode(entropy),
        Dialect::Verk => {
            entropy.iter().fold(0_u64, |id, byte| id << 8 | u64::from(*byte)).to_string()
        }
    }
}

pub(crate) fn random_hex(bytes: usize) -> String {
    const_hex::encode(random_bytes(bytes))
}

pub(super) fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    // Without one, the standard library could not make a `HashMap` either.
    getrandom::fill(&mut bytes).expect("the system has a random source");
    bytes
}
