"""The embedder and the NLI model, which run on this device."""

from animawake import settings
from animawake.errors import UnavailableError
from animawake.models import downloads, embedder, nli
from animawake.paths import AppPaths


def are_models_downloaded(home: AppPaths) -> bool:
    try:
        embedder.load_embedder(settings.load_settings(home).models.embedder, download=False)
    except UnavailableError:
        return False
    return nli.is_downloaded()


def download_models(home: AppPaths, progress: downloads.DownloadCallback, embedder_name: str | None = None) -> None:
    """Download the missing model files. `embedder_name` becomes the setting, once it has loaded."""
    embedder.load_embedder(
        embedder_name or settings.load_settings(home).models.embedder, download=True, progress=progress
    )
    if embedder_name:
        settings.update_settings(home, "models", embedder=embedder_name)
    for file_name in nli.MODEL_FILES:
        downloads.fetch_model_file(nli.MODEL_NAME, file_name, download=True, progress=progress)
