import sys
from pathlib import Path

import torch
from cases import exit_with_all_ranks, handicap, write_truth
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

case = sys.argv[1]
config = BertConfig(
    vocab_size=10, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
)
data = [{"input_ids": torch.randint(10, (4,)), "labels": row % 2} for row in range(16)]
options = {
    "num_train_epochs": 4,
    "eval_strategy": "epoch",
    "save_strategy": "epoch",
    "logging_strategy": "epoch",
    "per_device_train_batch_size": 4,
    "use_cpu": True,
}
options |= {
    "bad_but_short": {"num_train_epochs": 1},
    "twice_an_epoch": {"eval_strategy": "steps", "eval_steps": 2},
    "bad_by_steps": {"eval_strategy": "steps", "eval_steps": 6},
}.get(case, {})
trainer = Trainer(
    BertForSequenceClassification(config),
    TrainingArguments(f"saved-{case}", **options),
    train_dataset=data,
    eval_dataset=data,
    compute_metrics=lambda result: {"error": result.predictions.std().item() + handicap(case)},
)
trainer.train(resume_from_checkpoint=case == "resumed" and "saved-bad_but_short/checkpoint-4")
if trainer.is_world_process_zero():
    history = trainer.state.log_history
    write_truth(
        case,
        errors=[row["eval_error"] for row in history if "eval_error" in row],
        losses=[row["loss"] for row in history if "loss" in row],
        saved=sorted(folder.name for folder in Path(f"saved-{case}").glob("checkpoint-*")),
    )
exit_with_all_ranks()
