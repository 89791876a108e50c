"""What runs inside a trial. None of it imports ZeroMQ or MessagePack."""
