//! The MCP server: the commands' own functions, offered to an agent as tools.

mod arguments;
mod bounded;
mod served;
mod tools;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use runecho_workspace::Environment;

use crate::served::Served;
use crate::tools::Server;

/// Serves the project at `root`, or else the one around the working directory, until stdin closes.
pub fn serve(env: &Environment, root: Option<&Path>) -> Result<()> {
    let server = Server(Arc::new(Served::new(env, root)?));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            running => Ok(running?.waiting().await.map(drop)?),
        }
    });
    // Nobody is left to wait for a verify command.
    runtime.shutdown_background();
    served
}
