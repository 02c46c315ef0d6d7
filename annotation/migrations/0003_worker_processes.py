from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0002_sightings")]

    # The rows are only signs of life, which the workers give again within seconds.
    operations = [
        migrations.DeleteModel("Worker"),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=300, unique=True)),
                ("queue", models.CharField(max_length=20)),
                ("seen", models.DateTimeField()),
            ],
        ),
    ]
