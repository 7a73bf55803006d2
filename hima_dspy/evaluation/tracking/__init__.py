"""MLflow. Everything is logged from finished records, so no prompt, reply or exception can slip in."""
