from benchmarks.stub_server import blocks_in, completion


def endpoint(*servers, **keys):
    urls = [server.url for server in servers]
    return {"kind": "endpoint", "base_url": urls, "model": "m", "prompt": "{{ id }} {{ guess }}"} | keys


def prompt(body):
    return body["messages"][-1]["content"]


def last_word(body):
    """In any API."""
    return blocks_in(body)[-1][1]["text"].split()[-1]


def echo(body):
    return completion(f"Score: {prompt(body).split()[-1]}")


def asked(server):
    ids = sorted(prompt(body).split()[0] for body in server.bodies)
    server.bodies.clear()
    return ids


def many_items(count):
    """Right on five in six."""
    return [{"id": f"i{n:04}", "gold": n % 5 + 1, "guess": (n + (n % 6 == 0)) % 5 + 1} for n in range(count)]
