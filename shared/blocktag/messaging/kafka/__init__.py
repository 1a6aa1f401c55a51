"""The cluster runner: Faust agents for the groups, aiokafka for everything else."""
