"""Serves SmolVLM-256M-Instruct over the OpenAI chat API on 127.0.0.1, for judge.sh: serve_smolvlm.py PORT_FILE

It takes a free port, and writes its number to PORT_FILE when it is ready. Needs PyTorch, Transformers and Pillow.
"""

import base64
import io
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

NAME = "HuggingFaceTB/SmolVLM-256M-Instruct"
MOST_TOKENS = 16

# By default a picture is enlarged to 2,048 pixels and cut into 17 tiles. Ours are far smaller than one tile.
processor = AutoProcessor.from_pretrained(NAME, do_image_splitting=False)
# On a CPU, the fused attention can be ten times as slow in bfloat16.
model = AutoModelForImageTextToText.from_pretrained(NAME, dtype=torch.bfloat16, attn_implementation="eager")


def part_of(part):
    if part["type"] == "text":
        return part
    data = base64.b64decode(part["image_url"]["url"].split(",", 1)[1])
    return {"type": "image", "image": Image.open(io.BytesIO(data)).convert("RGB")}


def message_of(message):
    content = message["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {"role": message["role"], "content": [part_of(part) for part in parts]}


def complete(request):
    messages = [message_of(message) for message in request["messages"]]
    inputs = processor.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
    ).to(model.dtype)
    asked = inputs["input_ids"].shape[1]
    reply = model.generate(**inputs, do_sample=False, max_new_tokens=MOST_TOKENS)[0, asked:]
    message = {"role": "assistant", "content": processor.decode(reply, skip_special_tokens=True).strip()}
    return {
        "choices": [{"message": message, "finish_reason": "stop" if len(reply) < MOST_TOKENS else "length"}],
        "usage": {"prompt_tokens": asked, "completion_tokens": len(reply)},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.dumps(complete(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


# Calls come all at once, and are answered in turn.
HTTPServer.request_queue_size = 256
server = HTTPServer(("127.0.0.1", 0), Handler)
Path(sys.argv[1]).write_text(str(server.server_port))
server.serve_forever()
