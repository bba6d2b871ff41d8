"""What one lesson alone needs: its pictures, its recorded sweeps, its model files."""
