//! The key under which the rate limit counts a caller.

use std::net::{IpAddr, Ipv6Addr};

use sha2::{Digest, Sha256};

/// Whose allowance a call comes out of. Its size is fixed, whatever the name's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Account {
    Named([u8; 16]),
    /// For callers who share a secret, or have none.
    Address(Option<IpAddr>),
}

impl Account {
    pub(super) fn named(kind: &str, name: &str) -> Self {
        let digest: [u8; 32] = Sha256::digest(format!("{kind}:{name}")).into();
        Self::Named(std::array::from_fn(|index| digest[index]))
    }

    /// One host has a whole /64 of IPv6 addresses to choose from.
    pub(super) fn at(peer: Option<IpAddr>) -> Self {
        Self::Address(peer.map(|peer| match peer {
            IpAddr::V4(_) => peer,
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        }))
    }
}
