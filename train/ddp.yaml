# accelerate launch --config_file train/ddp.yaml --num_processes GPUS train/sft.py --config RECIPE --out RUN
# Each GPU holds a full copy of the model.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
# The recipe's `dtype` sets the precision.
mixed_precision: 'no'
