//! What a request used, and the terms that it is billed on.

use std::borrow::Cow;
use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::prices::is_gpt;

/// The number of prompt tokens above which some models charge more for the whole request.
const LONG_PROMPT_TOKENS: u64 = 100_000;
const LONG_GPT_PROMPT_TOKENS: u64 = 272_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_5m_tokens: u64,
    pub cache_write_1h_tokens: u64,
    pub web_searches: u64,
}

/// Everything but the counts that decides a request's price.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tariff {
    pub model: String,
    pub is_fast: bool,
    pub is_us_only: bool,
    pub is_long_prompt: bool,
}

impl Tariff {
    /// The terms of a request of this size at standard speed, in any region.
    pub fn standard(model: &str, usage: Usage) -> Self {
        let threshold = if is_gpt(model) { LONG_GPT_PROMPT_TOKENS } else { LONG_PROMPT_TOKENS };
        let is_long_prompt = usage.prompt_tokens() > threshold;
        Self { model: model.to_owned(), is_long_prompt, ..Self::default() }
    }
}

impl Usage {
    pub fn counts(self) -> [u64; 6] {
        [
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_5m_tokens,
            self.cache_write_1h_tokens,
            self.web_searches,
        ]
    }

    pub fn from_counts([input, output, read, write_5m, write_1h, searches]: [u64; 6]) -> Self {
        Self {
            input_tokens: input,
            output_tokens: output,
            cache_read_tokens: read,
            cache_write_5m_tokens: write_5m,
            cache_write_1h_tokens: write_1h,
            web_searches: searches,
        }
    }

    /// What `self` has beyond `counted`.
    pub fn beyond(self, counted: Self) -> Self {
        self.combine(counted, u64::saturating_sub)
    }

    pub fn cache_write_tokens(self) -> u64 {
        self.cache_write_5m_tokens.saturating_add(self.cache_write_1h_tokens)
    }

    pub fn cache_tokens(self) -> u64 {
        self.cache_write_tokens().saturating_add(self.cache_read_tokens)
    }

    pub fn prompt_tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.cache_tokens())
    }

    pub fn total_tokens(self) -> u64 {
        self.prompt_tokens().saturating_add(self.output_tokens)
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        let (ours, theirs) = (self.counts(), other.counts());
        Self::from_counts(std::array::from_fn(|i| operation(ours[i], theirs[i])))
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::saturating_add);
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| total.combine(part, u64::saturating_add))
    }
}

/// The `usage` object of the Messages API, where any field may be absent or null.
#[derive(Debug, Default, Deserialize)]
pub struct ApiUsage<'a> {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerToolUse>,
    #[serde(borrow)]
    speed: Option<Cow<'a, str>>,
    #[serde(borrow)]
    inference_geo: Option<Cow<'a, str>>,
    /// The inferences that made up the request, each in the shape of a `usage` of its own.
    #[serde(borrow)]
    iterations: Option<Vec<Self>>,
    /// What kind of inference an iteration was.
    #[serde(borrow, rename = "type")]
    kind: Option<Cow<'a, str>>,
    /// The model that an advisor's iteration ran on.
    #[serde(borrow)]
    model: Option<Cow<'a, str>>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
struct CacheCreation {
    ephemeral_5m_input_tokens: Option<u64>,
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
struct ServerToolUse {
    web_search_requests: Option<u64>,
}

impl ApiUsage<'_> {
    /// The calls that `model` made to an advisor. The request's own counts leave them out.
    pub fn advisor_calls(&self, model: &str) -> Vec<(Tariff, Usage)> {
        let calls = self.iterations_of("advisor_message");
        calls.map(|call| call.billed_as(call.model.as_deref().unwrap_or(model))).collect()
    }

    /// The size of the conversation after the reply.
    ///
    /// A model that consults an advisor reads its context twice, and the request's counts have both.
    pub fn context_tokens(&self) -> u64 {
        let last = self.iterations_of("message").last().unwrap_or(self);
        last.billed_as("").1.total_tokens()
    }

    fn iterations_of(&self, kind: &str) -> impl Iterator<Item = &Self> {
        self.iterations.iter().flatten().filter(move |it| it.kind.as_deref() == Some(kind))
    }

    pub fn billed_as(&self, model: &str) -> (Tariff, Usage) {
        let writes = self.cache_creation.unwrap_or_default();
        let cache_write_1h_tokens = writes.ephemeral_1h_input_tokens.unwrap_or(0);
        let usage = Usage {
            input_tokens: self.input_tokens.unwrap_or(0),
            output_tokens: self.output_tokens.unwrap_or(0),
            cache_read_tokens: self.cache_read_input_tokens.unwrap_or(0),
            // Writes that the breakdown does not explain are billed at the five-minute rate.
            cache_write_5m_tokens: match self.cache_creation_input_tokens {
                Some(total) => total.saturating_sub(cache_write_1h_tokens),
                None => writes.ephemeral_5m_input_tokens.unwrap_or(0),
            },
            cache_write_1h_tokens,
            web_searches: self
                .server_tool_use
                .and_then(|used| used.web_search_requests)
                .unwrap_or(0),
        };
        let tariff = Tariff {
            is_fast: self.speed.as_deref() == Some("fast"),
            is_us_only: self.inference_geo.as_deref() == Some("us"),
            ..Tariff::standard(model, usage)
        };
        (tariff, usage)
    }
}
