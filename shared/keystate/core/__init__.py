"""The mathematics. It needs only numpy, torch and safetensors, and takes plain arguments."""
