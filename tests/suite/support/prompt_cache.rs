//! A simulation of the API's prompt cache, in which nothing expires.

use serde_json::{Value, json};

const BYTES_PER_TOKEN: usize = 4;

/// The blocks of every prompt so far.
#[derive(Default)]
pub(super) struct PromptCache {
    prompts: Vec<Vec<String>>,
}

impl PromptCache {
    /// Returns the usage of the request `body`. The longest start that was sent before is read, and the rest is written.
    pub(super) fn bill(&mut self, body: &Value, reply: &Value) -> Value {
        let messages = body["messages"].as_array().unwrap().iter().map(|it| &it["content"]);
        let parts = [&body["tools"], &body["system"]].into_iter().chain(messages);
        let prompt: Vec<_> = parts.flat_map(blocks).collect();
        let shared = |earlier: &Vec<String>| {
            earlier.iter().zip(&prompt).take_while(|(old, new)| old == new).count()
        };
        let (read, written) = prompt.split_at(self.prompts.iter().map(shared).max().unwrap_or(0));
        let tokens = |blocks: &[String]| blocks.concat().len() / BYTES_PER_TOKEN;
        let usage = json!({
            "input_tokens": 0,
            "cache_read_input_tokens": tokens(read),
            "cache_creation_input_tokens": tokens(written),
            "output_tokens": reply.to_string().len() / BYTES_PER_TOKEN,
        });
        self.prompts.push(prompt);
        usage
    }
}

/// Returns each block of `content` as text, without the mark that only says where the cache ends.
fn blocks(content: &Value) -> Vec<String> {
    let Some(blocks) = content.as_array() else {
        return vec![json!({"type": "text", "text": content}).to_string()];
    };
    let unmarked = |block: &Value| {
        let mut block = block.as_object().unwrap().clone();
        block.shift_remove("cache_control");
        Value::from(block).to_string()
    };
    blocks.iter().map(unmarked).collect()
}
