{% from "symbols.qml" import symbol %}
<qgis version="3.34" styleCategories="Symbology">
<renderer-v2 type="categorizedSymbol" attr="{{ column }}">
<categories>
  {% for name in values %}
  <category value="{{ name }}" label="{{ name }}" symbol="{{ loop.index0 }}" type="string" render="true"/>
  {% endfor %}
</categories>
<symbols>
  {% for colour in colours %}
  {{ symbol(loop.index0, "marker", {"name": "circle", "color": colour | hex, "outline_style": "no", "size": 0.04,
     "size_unit": "RenderMetersInMapUnits" if on_earth else "MapUnit", "size_map_unit_scale": "3x:0,0,1,0.6,1,3"}) }}
  {% endfor %}
</symbols>
</renderer-v2>
</qgis>
