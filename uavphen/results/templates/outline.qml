{% from "symbols.qml" import symbol %}
<qgis version="3.34" styleCategories="Symbology">
<renderer-v2 type="singleSymbol">
<symbols>{{ symbol(0, "fill", {"style": "no", "outline_color": "60,60,60,255", "outline_width": 0.2}) }}</symbols>
</renderer-v2>
</qgis>
