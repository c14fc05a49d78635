//! Wraps an existing client, here Redis's, as a source. It reads `[sources.stock] url = "redis://.."`.

use mcp_gateway::{Gateway, Reach, ReadOnly, ToolError, tool, tools};

/// In a module of its own, so that tools can get at `units` and not at the client.
mod stock {
    use mcp_gateway::{Setup, SetupError};
    use redis::{AsyncCommands, Client, ConnectionAddr, RedisResult};

    use super::{Reach, ReadOnly};

    pub(crate) struct Stock(Client);

    #[derive(serde::Deserialize)]
    struct Settings {
        url: String,
    }

    impl Stock {
        pub(crate) fn open(setup: &Setup) -> Result<Self, SetupError> {
            Ok(Self(Client::open(setup.config::<Settings>("stock")?.url)?))
        }

        pub(crate) async fn units(&self, item: &str) -> RedisResult<Option<u64>> {
            self.0.get_multiplexed_async_connection().await?.hget("stock", item).await
        }
    }

    impl ReadOnly for Stock {
        // The sandbox lets tools connect to this port, and to no other.
        fn reach(&self) -> Reach {
            let reach = Reach::none().note("HGET on the hash `stock`");
            match self.0.get_connection_info().addr() {
                ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                    reach.connect(host, *port)
                }
                _ => reach,
            }
        }
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup {
    /// The item's name.
    #[schemars(length(min = 1, max = 40))]
    item: String,
}

/// Count the units of an item that are in stock.
#[tool(read_only, name = "stock.count", timeout = "2s")]
async fn count(args: Lookup, stock: &stock::Stock) -> Result<u64, ToolError> {
    stock.units(&args.item).await?.ok_or_else(|| ToolError::for_model("no such item"))
}

fn main() -> std::process::ExitCode {
    Gateway::new("stock", tools![count]).run_with(async |setup| Ok((stock::Stock::open(setup)?,)))
}
