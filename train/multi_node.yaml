# On each node, with RUN on a file system that all of them share:
# accelerate launch --config_file train/multi_node.yaml --num_machines NODES --num_processes ALL_GPUS \
#   --machine_rank N --main_process_ip FIRST_NODE train/sft.py --config RECIPE --out RUN
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16
main_process_port: 29500
rdzv_backend: static
same_network: true
# The recipe's `dtype` sets the precision.
mixed_precision: 'no'
