"""What every part of the package needs: checks, limits, immutability and parallel work."""
