//! Whether a request stays on this machine.

use std::net::IpAddr;

use crate::act::Invocation;
use crate::options::is_among;

/// The value of any other option is taken for an address, and so errs towards "elsewhere".
const CURL_VALUES: &str = "-d -F -T -H -X -u -A -b -c -D -e -m -o -w --data --data-raw --data-binary --data-urlencode --json \
    --form --upload-file --header --request --user --user-agent --cookie --cookie-jar --dump-header --referer --max-time \
    --connect-timeout --retry --output --write-out --cacert --cert --key";
const WGET_VALUES: &str = "-O -o -T -t --header --method --post-data --body-data --output-document";
/// The options with which the address does not say where a request goes.
const REROUTES: &str = "-x -K --proxy --preproxy --socks4 --socks5 --socks5-hostname --resolve --connect-to --config --input-file --execute";

/// Whether `run` is an HTTP client, all of whose addresses are loopback ones.
pub(crate) fn is_only_destination(run: &Invocation) -> bool {
    let (options, is_httpie) = match &*run.program {
        "curl" => (run.options(CURL_VALUES), false),
        "wget" => (run.options(WGET_VALUES), false),
        "http" | "https" => (run.options("-a --auth --raw"), true),
        _ => return false,
    };
    let operands = options.operands.iter().copied();
    let urls: Vec<_> = if is_httpie {
        operands.filter(|it| !is_among(it, "GET POST PUT PATCH DELETE")).take(1).collect()
    } else {
        operands.chain(options.values("--url")).collect()
    };
    let is_rerouted = options.has(REROUTES) || run.program == "wget" && options.has("-e");
    !urls.is_empty()
        && !is_rerouted
        && urls.iter().all(|url| is_httpie && url.starts_with(':') || is_loopback(url))
}

/// Whether the client prints its own request, or a text that it is given.
pub(crate) fn echoes(run: &Invocation) -> bool {
    run.options(CURL_VALUES).has("-v -w --verbose --write-out --trace --trace-ascii --debug")
}

fn is_loopback(url: &str) -> bool {
    let rest = ["http://", "https://"].iter().find_map(|it| url.strip_prefix(it)).unwrap_or(url);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let host = match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => authority.split(':').next(),
    };
    let is_here = |host: &str| {
        host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback() || it.is_unspecified())
    };
    // Before an `@` stands a user, and before `://` another scheme.
    !authority.contains('@') && !authority.ends_with(':') && host.is_some_and(is_here)
}
