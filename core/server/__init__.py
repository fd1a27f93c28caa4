"""What the web server adds: visitors, the queue, limits and routes."""
