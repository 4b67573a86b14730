//! An agent that is a language model behind a chat API.

use async_trait::async_trait;
use dreamlog_schemas::Result;
use dreamlog_schemas::event::Operator;

use super::wire::Completion;
use super::{Agent, Answer, Chat, LlmConfig, Order, Part, Prompter, Reply, Request, reply};

/// An agent that is a language model behind a chat API.
pub struct LlmAgent {
    chat: Chat,
    prompter: Prompter,
}

impl LlmAgent {
    /// Makes no call yet.
    pub fn new(config: LlmConfig, prompter: Prompter) -> Result<Self> {
        Ok(Self { chat: Chat::new(config, prompter.secrets().clone())?, prompter })
    }
}

#[async_trait]
impl Agent for LlmAgent {
    fn operators(&self) -> Vec<Operator> {
        Operator::ALL.into()
    }

    fn order(&self, request: &Request) -> Result<Order> {
        let models = &self.chat.config().models;
        let mut draw =
            request.seed.named("model").unit() * models.iter().map(|model| model.weight).sum::<f64>();
        let drawn = models.iter().find(|model| {
            draw -= model.weight;
            draw < 0.0
        });
        let prompt = self.prompter.write(request)?;
        // No token is shorter than a byte.
        let most_usd = self.chat.most_usd(prompt.len() as u64);
        Ok(Order { model: drawn.unwrap_or(&models[0]).name.clone(), prompt, most_usd })
    }

    async fn call(&self, request: &Request, order: &Order) -> Reply {
        let user = [Part::Text(order.prompt.own.clone())];
        let (usage, Completion { text, cut_short, .. }) =
            match self.chat.complete(&order.model, &order.prompt.shared, &user).await {
                Ok(completion) => (self.chat.usage(&completion, order), completion),
                Err(outage) => return Answer::Unanswered(outage).into(),
            };
        let limit = format!("the limit of {} tokens (agent.max_tokens)", self.chat.config().max_tokens);
        let answer = match text.trim().is_empty() {
            _ if cut_short => Answer::Unusable("length", format!("the reply was cut off at {limit}")),
            true => Answer::Unusable(
                "length",
                format!("the reply has no text; reasoning may have used up {limit}"),
            ),
            false => reply::apply(&text, &request.parent)
                .map_or_else(|problem| Answer::Unusable("patch", problem), Answer::Program),
        };
        Reply { answer, note: reply::note(&text), text: Some(text), usage }
    }
}
