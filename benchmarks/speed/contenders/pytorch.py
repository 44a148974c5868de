"""PyTorch's `nn.Transformer` on length-sorted batches."""

import itertools
import warnings

import torch
from torch import nn

from benchmarks.speed.corpus import sorted_batches
from benchmarks.speed.rows import ADAM_BETAS, ADAM_EPSILON, LABEL_SMOOTHING, WARMUP_STEPS, Job
from benchmarks.speed.workers import Clock


class Model(nn.Module):
    def __init__(self, job: Job, max_length: int) -> None:
        super().__init__()
        shape, d_model = job.shape, job.shape["d_model"]
        self.embedding = nn.Embedding(job.row.vocab_size, d_model)
        nn.init.normal_(self.embedding.weight, std=d_model**-0.5)
        self.dropout = nn.Dropout(shape["dropout"])
        angles = torch.arange(max_length)[:, None] / 1e4 ** (torch.arange(0, d_model, 2) / d_model)
        self.positions = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
        self.transformer = nn.Transformer(
            d_model,
            shape["num_heads"],
            shape["num_layers"],
            shape["num_layers"],
            shape["d_ff"],
            shape["dropout"],
        )
        # The paper has no last norms, and no dropout inside attention or the FFN.
        for stack in (self.transformer.encoder, self.transformer.decoder):
            stack.norm = None
            for layer in stack.layers:
                layer.dropout = nn.Identity()
        for module in self.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        x = self.embedding(ids) * self.embedding.embedding_dim**0.5
        return self.dropout(x + self.positions[: len(ids), None])

    def forward(self, source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        """Ids are (length, batch): attention's own layout, which saves it a copy."""
        padding = source.T == 0
        x = self.transformer(
            self.embed(source),
            self.embed(target),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(len(target)),
            tgt_is_causal=True,
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )
        return nn.functional.linear(x, self.embedding.weight)


def train(job: Job, clock: Clock, *, autocast: bool = False) -> None:
    warnings.filterwarnings("ignore", "enable_nested_tensor")  # Those serve inference only.
    torch.set_flush_denormal(True)  # As TensorFlow does.
    torch.set_num_threads(job.threads)
    batches = [
        [torch.from_numpy(ids).long().T.contiguous() for ids in batch]
        for batch in sorted_batches(job)
    ]
    model = Model(job, max(len(ids) for batch in batches for ids in batch))
    optimizer = torch.optim.Adam(
        model.parameters(), job.shape["d_model"] ** -0.5, ADAM_BETAS, ADAM_EPSILON, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) ** -0.5, (step + 1) * WARMUP_STEPS**-1.5)
    )
    loss = nn.CrossEntropyLoss(ignore_index=0, label_smoothing=LABEL_SMOOTHING)
    for source, target, labels in itertools.cycle(batches):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            mean = loss(model(source, target).flatten(0, 1), labels.flatten())
        mean.backward()
        optimizer.step()
        schedule.step()
        clock.tick(int(labels.count_nonzero()))
