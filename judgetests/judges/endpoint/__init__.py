"""`kind: endpoint`: a model behind a server that speaks OpenAI's chat completions."""
