# How far Newton's law of cooling, from 90 degrees, is from the readings: the root mean square.
!/^#/ { sum += (room + (90 - room) * exp(-rate * $1) - $2) ^ 2; count++ }
END { printf "error=%.6f\n", sqrt(sum / count) }
