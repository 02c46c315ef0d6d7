import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0001_initial"), ("models_app", "0002_not_asked")]

    # Shards last only as long as their job.
    operations = [
        migrations.DeleteModel("Shard"),
        migrations.CreateModel(
            name="Shard",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("work", models.TextField()),
                ("part", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[("free", "Free"), ("taken", "Taken"), ("done", "Done")], default="free", max_length=5
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="shards", to="annotation.project"
                    ),
                ),
            ],
        ),
    ]
