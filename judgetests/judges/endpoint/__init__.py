"""`kind: endpoint`: a model behind a server that speaks one of the APIs in `apis/`."""
