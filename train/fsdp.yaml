# accelerate launch --config_file train/fsdp.yaml --num_processes GPUS train/sft.py --config RECIPE --out RUN
# Each GPU holds a shard of the weights. On several nodes, add the options of multi_node.yaml.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 4
rdzv_backend: static
# The recipe's `dtype` sets the precision.
mixed_precision: 'no'
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_reshard_after_forward: true
  fsdp_cpu_ram_efficient_loading: true
  fsdp_offload_params: false
  # Only the adapter is gathered.
  fsdp_state_dict_type: FULL_STATE_DICT
