{% from "symbols.qml" import symbol %}
<qgis version="3.34" styleCategories="Symbology">
<renderer-v2 type="singleSymbol">
<symbols>{{ symbol(0, "line", {"line_color": colour | hex, "line_width": width}) }}</symbols>
</renderer-v2>
</qgis>
