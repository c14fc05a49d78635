//! The work that every Rust server does, whatever serves it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Lookup {
    /// The customer's name.
    #[schemars(length(min = 1, max = 40))]
    customer: String,
    /// How many orders to count.
    #[schemars(range(min = 1, max = 1000))]
    limit: u32,
    /// Which orders; by default the open ones.
    status: Option<Status>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Shipped,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Summary {
    customer: String,
    orders: u32,
    status: Status,
    overdue: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Export {
    rows: Vec<Summary>,
}

impl Lookup {
    pub(crate) fn summary(self) -> Summary {
        Summary {
            customer: self.customer,
            orders: self.limit,
            status: self.status.unwrap_or(Status::Open),
            overdue: false,
        }
    }

    /// About 100 KB as JSON, for a limit of 1,000 and a name of 36 letters.
    pub(crate) fn export(self) -> Export {
        let row = |orders| Summary {
            customer: self.customer.clone(),
            orders,
            status: Status::Shipped,
            overdue: false,
        };
        Export { rows: (0..self.limit).map(row).collect() }
    }
}
