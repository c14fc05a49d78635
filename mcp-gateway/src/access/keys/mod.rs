//! A key for each caller: the file that holds their hashes, and checking one against it.

mod file;
mod ring;
mod store;
mod token;

pub(crate) use file::{Key, KeyFile, KeyOwner, KeyStatus, check_name};
pub(super) use ring::KeyRing;
pub(crate) use store::KeyStore;
pub(crate) use token::PREFIX;
