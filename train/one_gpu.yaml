# accelerate launch --config_file train/one_gpu.yaml train/sft.py --config RECIPE --out RUN
compute_environment: LOCAL_MACHINE
distributed_type: 'NO'
num_machines: 1
num_processes: 1
# The recipe's `dtype` sets the precision.
mixed_precision: 'no'
